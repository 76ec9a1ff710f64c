cmake_minimum_required(VERSION 3.16)
project(uavsim NONE)

# The Python package is not copied into the install space. `make deps` links it into .venv, and
# the executables run that interpreter, so there is only ever one copy to import.
get_filename_component(checkout "${CMAKE_CURRENT_SOURCE_DIR}" REALPATH)
get_filename_component(checkout "${checkout}" DIRECTORY)
set(venv_python "${checkout}/.venv/bin/python")
if(NOT EXISTS "${checkout}/.venv/bin/rusim")
  message(FATAL_ERROR "uavsim's Python packages are missing. Run: make -C '${checkout}' deps")
endif()
get_filename_component(Python3_EXECUTABLE "${venv_python}" REALPATH CACHE)

# Nothing else would miss a package that only the running nodes need.
execute_process(COMMAND "${venv_python}" -m uavsim.ros_setup "${checkout}" RESULT_VARIABLE unfit)
if(unfit)
  message(FATAL_ERROR "This ROS 2 cannot run uavsim; the reason is above.")
endif()

find_package(ament_cmake REQUIRED)

function(install_executable name command destination prelude)
  configure_file(cmake/executable.sh.in "${CMAKE_CURRENT_BINARY_DIR}/${name}" @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION "${destination}")
endfunction()

# A SIGINT while Python itself starts would print a traceback, so it waits until the node is ready.
foreach(node aim_rviz controller autopilot.autopilot behavior.behavior_services bridge.http_bridge
    parking.chassis_driver parking.fleet_controller parking.state_estimator robot.robot_link
    simulator.sim_runtime twin.twin_link)
  string(REGEX REPLACE ".*\\." "" name ${node})
  install_executable(${name} "uavsim.nodes ${node}" lib/${PROJECT_NAME} "env --block-signal=INT")
endforeach()
install_executable(rusim uavsim.cli bin "")

# Users' tests run on ROS 2's own Python, so this one module is copied.
find_package(ament_cmake_python REQUIRED)
ament_python_install_module(uavsim_testing.py)

install(DIRECTORY "${checkout}/config" "${checkout}/launch" DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(graph "${checkout}/test/graph"
    PYTHON_EXECUTABLE "${venv_python}" WORKING_DIRECTORY "${checkout}" TIMEOUT 1800)
endif()

ament_package()
