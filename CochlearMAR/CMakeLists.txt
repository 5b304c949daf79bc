slicerMacroBuildScriptedModule(
  NAME CochlearMAR
  SCRIPTS
    CochlearMAR.py
    CochlearMARLib/__init__.py
    CochlearMARLib/anatomy.py
    CochlearMARLib/given.py
    CochlearMARLib/layouts.py
    CochlearMARLib/logic.py
    CochlearMARLib/result.py
    CochlearMARLib/showing.py
    CochlearMARLib/widget.py
    CochlearMARLib/wording.py
  RESOURCES
    Resources/Icons/CochlearMAR.svg
    Resources/UI/CochlearMAR.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT CochlearMAR.py)
endif()
