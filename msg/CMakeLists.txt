cmake_minimum_required(VERSION 3.16)
project(uavsim_msgs)

# The first Python on PATH may not be the one that ROS 2 was built for; that of `make deps` is.
get_filename_component(checkout "${CMAKE_CURRENT_SOURCE_DIR}" REALPATH)
get_filename_component(checkout "${checkout}" DIRECTORY)
if(NOT Python3_EXECUTABLE AND EXISTS "${checkout}/.venv/bin/python")
  get_filename_component(Python3_EXECUTABLE "${checkout}/.venv/bin/python" REALPATH CACHE)
endif()

# Every step's reply goes through the generated converters.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(ament_cmake REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  action/*.action msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES nav_msgs)

# Each generated file is small but reads the same large headers, so most compile in batches.
set(generated ${PROJECT_NAME}__rosidl)
foreach(part generator_py typesupport_c typesupport_cpp typesupport_introspection_c)
  if(TARGET ${generated}_${part})
    set_target_properties(${generated}_${part} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 64)
  endif()
endforeach()
# These specialise each other's templates, which a batch would meet out of order.
if(TARGET ${generated}_typesupport_introspection_cpp)
  target_precompile_headers(${generated}_typesupport_introspection_cpp PRIVATE
    <algorithm> <array> <memory> <string> <vector> <rosidl_runtime_cpp/bounded_vector.hpp>)
  target_compile_options(${generated}_typesupport_introspection_cpp PRIVATE -O1)
endif()
foreach(part typesupport_fastrtps_c typesupport_fastrtps_cpp)
  if(TARGET ${generated}_${part})
    target_precompile_headers(${generated}_${part} PRIVATE
      <algorithm> <array> <limits> <memory> <stdexcept> <string> <vector> <fastcdr/Cdr.h>
      <rosidl_runtime_cpp/bounded_vector.hpp>)
  endif()
endforeach()
if(TARGET ${generated}_typesupport_fastrtps_cpp)  # Python nodes use the one for C
  target_compile_options(${generated}_typesupport_fastrtps_cpp PRIVATE -O1)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
