# The benchmarks' own programs. They are built only when asked for, and without the tests' checks.
add_library(without_avx512 MODULE without_avx512.cpp)
add_executable(library_calls library_calls.cpp)
target_link_libraries(library_calls PRIVATE library)
add_executable(model_space model_space.cpp)
target_link_libraries(model_space PRIVATE store)
set_target_properties(without_avx512 library_calls model_space PROPERTIES UNITY_BUILD OFF)
