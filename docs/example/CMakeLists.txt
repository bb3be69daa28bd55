cmake_minimum_required(VERSION 3.20)
project(score CXX)

find_package(helmholtz REQUIRED)
add_executable(score score.cpp)
target_link_libraries(score PRIVATE helmholtz::helmholtz)
