slicerMacroBuildScriptedModule(
  NAME HeadLocNet
  SCRIPTS
    HeadLocNet.py
    HeadLocNetLib/__init__.py
    HeadLocNetLib/atlas.py
    HeadLocNetLib/logic.py
    HeadLocNetLib/looks.py
    HeadLocNetLib/result.py
    HeadLocNetLib/widget.py
    HeadLocNetLib/wording.py
  RESOURCES
    Resources/Icons/HeadLocNet.svg
    Resources/UI/HeadLocNet.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT HeadLocNet.py)
endif()
