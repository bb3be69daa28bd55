find_package(GTest REQUIRED)
include(GoogleTest)

add_library(no_locks MODULE support/no_locks.cpp)
add_library(interposer OBJECT faults/interposer.cpp)
target_include_directories(interposer PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(interposer PUBLIC ${CMAKE_DL_LIBS})
add_library(injector MODULE faults/injector.cpp)
target_link_libraries(injector PRIVATE interposer)
set_target_properties(no_locks interposer injector PROPERTIES UNITY_BUILD OFF
  POSITION_INDEPENDENT_CODE ON)

add_executable(example ${PROJECT_SOURCE_DIR}/docs/example/score.cpp)  # for the linters
target_link_libraries(example PRIVATE library)
set_target_properties(example PROPERTIES UNITY_BUILD OFF)

add_executable(simulation faults/simulation.cpp faults/world.cpp faults/file_server.cpp)
target_link_libraries(simulation PRIVATE interposer drivers)
set_target_properties(simulation PROPERTIES UNITY_BUILD OFF)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "no_locks|/benchmarks/|/faults/")
add_executable(helmholtz_tests ${sources})
# The tests spend their time in the libraries, so optimising them would only slow the build.
target_compile_options(helmholtz_tests PRIVATE -O1)
target_compile_definitions(helmholtz_tests PRIVATE
  PROGRAM="$<TARGET_FILE:helmholtz>" NO_LOCKS="$<TARGET_FILE:no_locks>"
  INJECTOR="$<TARGET_FILE:injector>" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  CMAKE="${CMAKE_COMMAND}" COMPILER="${CMAKE_CXX_COMPILER}"
  MPIRUN="${MPIEXEC_EXECUTABLE}")
target_link_libraries(helmholtz_tests PRIVATE study analysis library nlohmann_json::nlohmann_json PNG::PNG
  JPEG::JPEG GTest::gmock_main)
set_target_properties(helmholtz_tests PROPERTIES ${unity_line})
add_dependencies(helmholtz_tests helmholtz no_locks injector)

gtest_discover_tests(helmholtz_tests TEST_FILTER "-Slurm.*" DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES TIMEOUT 600)
# These share one cluster, and so one process.
add_test(NAME Slurm COMMAND helmholtz_tests --gtest_filter=Slurm.*)
set_tests_properties(Slurm PROPERTIES TIMEOUT 600 COST 100 SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
add_test(NAME Simulation COMMAND simulation 1 $<IF:$<BOOL:${HELMHOLTZ_SANITIZE}>,20,300>)
set_tests_properties(Simulation PROPERTIES TIMEOUT 600 COST 50 ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
