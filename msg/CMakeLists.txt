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

ament_export_dependencies(rosidl_default_runtime)
ament_package()
