cmake_minimum_required(VERSION 3.20)
project(helmholtz VERSION 0.3.0 LANGUAGES C CXX
  DESCRIPTION "Cluster experiment runner for Helmholtz machines and Cooperative Energy Hierarchies")

option(HELMHOLTZ_TESTS "Build the tests" OFF)
option(HELMHOLTZ_WERROR "Treat warnings as errors" OFF)
option(HELMHOLTZ_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The folders also go into the shared library, which shows only what its header declares.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Compiling a folder as one file reads the libraries' headers once, which makes the build and
# clang-tidy several times as quick. So names must differ even between its files' unnamed namespaces.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)  # so that make too compiles the folders side by side
set(unity_line UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
# An installed copy keeps finding the libraries of the modules that it was built with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# A conda environment's libraries go with its compiler, and do not mix with the system's.
if(DEFINED ENV{CONDA_PREFIX})
  string(FIND "${CMAKE_CXX_COMPILER}" "$ENV{CONDA_PREFIX}/" place)
  if(place EQUAL 0)
    list(PREPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
  else()
    list(APPEND CMAKE_IGNORE_PREFIX_PATH $ENV{CONDA_PREFIX})
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(Exif REQUIRED IMPORTED_TARGET libexif)
# matio's pkg-config file needs one of HDF5, which conda-forge does not have.
find_path(MATIO_HEADERS matio.h REQUIRED)
find_library(MATIO_LIBRARY matio REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow=local -Wno-missing-field-initializers
  $<$<BOOL:${HELMHOLTZ_WERROR}>:-Werror>)
# GCC 12 sees overlapping copies inside std::string where there are none.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()
if(HELMHOLTZ_TESTS)
  add_compile_definitions(HELMHOLTZ_CHECKS)  # see src/core/assert.h
endif()
if(HELMHOLTZ_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# One library a folder. Each may include only the folders that it links.
function(add_folder name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/analysis/library/")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden ${unity_line})
endfunction()

add_folder(core src/core PUBLIC fmt::fmt PRIVATE Boost::headers)
target_include_directories(core PUBLIC src ${PROJECT_SOURCE_DIR})
add_folder(math src/math PUBLIC core PRIVATE PkgConfig::OpenBLAS PkgConfig::Highway)
set_target_properties(math PROPERTIES UNITY_BUILD OFF)  # a kernel file includes itself
# The kernels keep vectors in arrays, which scalable vector types do not allow. Other targets are
# left out because they would add to the build and nothing to the speed.
target_compile_definitions(math PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_BASELINE_TARGETS|HWY_EMU128|HWY_SCALAR))")
if(HELMHOLTZ_SANITIZE)  # these keep the kernels' vectors out of memory
  target_compile_options(math PRIVATE -O2 -fpeel-loops -fno-sanitize-address-use-after-scope)
endif()
add_folder(formats src/formats PUBLIC core PRIVATE hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB PNG::PNG
  JPEG::JPEG PkgConfig::Exif PkgConfig::Zip nlohmann_json::nlohmann_json)
target_link_libraries(formats PRIVATE ${MATIO_LIBRARY})
target_include_directories(formats SYSTEM PRIVATE ${MATIO_HEADERS})
add_folder(data src/data PUBLIC formats math PRIVATE Boost::headers)
add_folder(settings src/settings PUBLIC data)
add_folder(models src/models PUBLIC settings)
add_folder(experiment src/experiment PUBLIC models)
add_folder(store src/store PUBLIC experiment Threads::Threads)
add_folder(cluster src/cluster PUBLIC math PRIVATE MPI::MPI_CXX)
add_folder(run src/run PUBLIC store cluster)
target_compile_definitions(run PUBLIC HELMHOLTZ_VERSION="${PROJECT_VERSION}")
add_folder(search src/search PUBLIC store)
add_folder(study src/study PUBLIC run search)
add_folder(analysis analysis PUBLIC search PRIVATE Boost::headers)

file(GLOB experiments CONFIGURE_DEPENDS jobs/*.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${experiments})
foreach(experiment ${experiments})
  get_filename_component(name ${experiment} NAME_WE)
  file(READ ${experiment} text)
  string(APPEND SHIPPED_EXPERIMENTS "{\"${name}\", R\"ini(${text})ini\"},\n")
endforeach()
configure_file(drivers/shipped.cpp.in shipped.cpp @ONLY)

file(GLOB drivers CONFIGURE_DEPENDS drivers/*.cpp)
list(FILTER drivers EXCLUDE REGEX "/main.cpp$")
add_library(drivers STATIC ${drivers} ${PROJECT_BINARY_DIR}/shipped.cpp)
target_link_libraries(drivers PUBLIC study analysis PRIVATE Boost::program_options)
add_executable(helmholtz drivers/main.cpp)
target_link_libraries(helmholtz PRIVATE drivers)
set_target_properties(drivers helmholtz PROPERTIES ${unity_line})

include(GNUInstallDirs)
add_library(library SHARED analysis/library/run.cpp)
target_link_libraries(library PRIVATE store)
target_include_directories(library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/analysis/library/include>)
target_compile_features(library INTERFACE cxx_std_17)
set_target_properties(library PROPERTIES OUTPUT_NAME helmholtz EXPORT_NAME helmholtz
  CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(helmholtzConfigVersion.cmake COMPATIBILITY SameMinorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/helmholtz)
install(TARGETS library EXPORT helmholtzConfig INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT helmholtzConfig NAMESPACE helmholtz:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/helmholtzConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY analysis/library/include/ TYPE INCLUDE)
install(TARGETS helmholtz)
install(DIRECTORY jobs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/helmholtz
  FILES_MATCHING PATTERN *.ini PATTERN *.sbatch)
install(PROGRAMS jobs/compare-algorithms DESTINATION ${CMAKE_INSTALL_DATADIR}/helmholtz)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The helmholtz maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS slurm-client)
include(CPack)

add_subdirectory(tests/benchmarks EXCLUDE_FROM_ALL)
if(HELMHOLTZ_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
