cmake_minimum_required(VERSION 3.16.3...3.28.0 FATAL_ERROR)

project(CochlearCT)

set(EXTENSION_HOMEPAGE "https://github.com/CochlearCT/SlicerCochlearCT")
set(EXTENSION_CONTRIBUTORS "The CochlearCT contributors")
set(EXTENSION_DESCRIPTION "Finds the inner ears in a head CT, removes the metal artifact of a cochlear implant, segments and measures the cochlea, and locates the implant's contacts for a fitting report. Research software, not a medical device. It implements published methods from Vanderbilt University that may be patented; no patent search was made.")
set(EXTENSION_ICONURL "https://raw.githubusercontent.com/CochlearCT/SlicerCochlearCT/main/Resources/CochlearCT.png")
set(EXTENSION_SCREENSHOTURLS "https://raw.githubusercontent.com/CochlearCT/SlicerCochlearCT/main/docs/images/cochlearmar-views.png https://raw.githubusercontent.com/CochlearCT/SlicerCochlearCT/main/docs/images/cochlearmar-contacts.png")
set(EXTENSION_DEPENDS "PyTorch")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(HeadLocNet)
add_subdirectory(CochlearMAR)

# Both packages go beside the module files: in the build tree, for its tests, and in the installed extension.
set(PACKAGES src/cochlearct src/CochlearCTLib)
file(COPY ${PACKAGES}
  DESTINATION ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}
  PATTERN __pycache__ EXCLUDE
  )
install(DIRECTORY ${PACKAGES}
  DESTINATION ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}
  COMPONENT RuntimeLibraries
  PATTERN __pycache__ EXCLUDE
  )

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
