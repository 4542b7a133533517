# Builds what runs outside the server: src/core, the client, the tests and the benchmarks. No server
# header is on the include path. The extension itself is built by the Makefile.
cmake_minimum_required(VERSION 4.4)

file(REAL_PATH "${CMAKE_SOURCE_DIR}" source_dir)
file(REAL_PATH "${CMAKE_BINARY_DIR}" binary_dir)
if(source_dir STREQUAL binary_dir)
    message(FATAL_ERROR "Building here would overwrite the Makefile. "
        "Remove CMakeCache.txt and CMakeFiles, then run: cmake -B build/cmake")
endif()

project(pg_restock LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
    message(FATAL_ERROR "pg_restock needs GCC 16 or later, not ${CMAKE_CXX_COMPILER_VERSION}: set CXX")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra)

option(BUILD_TESTING "Build the tests and the benchmarks" ON)
option(BUILD_FUZZERS "Build the libFuzzer targets alone; needs Clang" OFF)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(compression REQUIRED IMPORTED_TARGET zlib libzstd)

file(GLOB core_sources CONFIGURE_DEPENDS src/core/*.cpp)
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src)
target_compile_options(core PRIVATE -O2)
target_link_libraries(core PUBLIC PkgConfig::compression)

if(BUILD_FUZZERS)
    target_compile_options(core PUBLIC -g -O1 -fsanitize=fuzzer-no-link,address,undefined
        -fno-sanitize-recover=all)
    file(GLOB sources CONFIGURE_DEPENDS test/fuzz/*.cpp)
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_executable(fuzz_${name} "${source}")
        target_include_directories(fuzz_${name} PRIVATE test)
        target_link_libraries(fuzz_${name} PRIVATE core -fsanitize=fuzzer,address,undefined)
    endforeach()
    return()
endif()

file(GLOB client_sources CONFIGURE_DEPENDS src/cli/*.cpp)
if(client_sources)
    find_package(CLI11 CONFIG REQUIRED)
    add_executable(restock ${client_sources})
    target_link_libraries(restock PRIVATE core CLI11::CLI11 PkgConfig::libpq)
    install(TARGETS restock)

    set(control src/install/pg_restock.control)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${control})
    file(STRINGS ${control} version REGEX "^default_version")
    string(REGEX MATCH "[0-9.]+" version "${version}")
    set_property(SOURCE src/cli/main.cpp PROPERTY COMPILE_DEFINITIONS RESTOCK_VERSION="${version}")
endif()

if(NOT BUILD_TESTING)
    return()
endif()

find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS test/support/*.cpp)
add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC test)
target_link_libraries(support PUBLIC PkgConfig::libpq)
if(TARGET restock)
    add_dependencies(support restock) # Tests and benchmarks find it on their PATH.
endif()

# One program for each test/KIND/NAME.cpp, with any sources in the folder test/KIND/NAME.
function(add_test_programs kind)
    file(GLOB sources CONFIGURE_DEPENDS test/${kind}/*.cpp)
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        file(GLOB parts CONFIGURE_DEPENDS test/${kind}/${name}/*.cpp)
        add_executable(${kind}_${name} "${source}" ${parts})
        target_compile_definitions(${kind}_${name} PRIVATE _GLIBCXX_ASSERTIONS)
        target_link_libraries(${kind}_${name} PRIVATE core GTest::gmock GTest::gtest_main ${ARGN})
    endforeach()
endfunction()

add_test_programs(unit rapidcheck)
add_test_programs(integration support)

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(restock_bench ${bench_sources})
target_compile_options(restock_bench PRIVATE -O2)
target_link_libraries(restock_bench PRIVATE core support benchmark::benchmark)
