slicerMacroBuildScriptedModule(
  NAME CochlearMAR
  SCRIPTS
    CochlearMAR.py
    CochlearMARLib/__init__.py
    CochlearMARLib/anatomy.py
    CochlearMARLib/case.py
    CochlearMARLib/casepanel.py
    CochlearMARLib/contactlist.py
    CochlearMARLib/contactpanel.py
    CochlearMARLib/contactviews.py
    CochlearMARLib/contactwording.py
    CochlearMARLib/curves.py
    CochlearMARLib/given.py
    CochlearMARLib/implant.py
    CochlearMARLib/layouts.py
    CochlearMARLib/logic.py
    CochlearMARLib/result.py
    CochlearMARLib/saving.py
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
