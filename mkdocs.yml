site_name: uavsim
site_description: A deterministic, GPU-free simulator and ROS 2 platform for small fleets of vehicles
strict: true
use_directory_urls: false # so that site/index.html opens from the disk
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # it would come from a CDN
  navigation_depth: 3
extra_css: [style.css]

markdown_extensions:
  - toc:
      permalink: "#"
      # The anchors that repository hosts make, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences: {relaxed_headers: true} # for the marks that test_guides.py reads

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start here: index.md
  - Installation: installation.md
  - Glossary: glossary.md
  - Guides:
      - First steps:
          - guides/first-steps/ros.md
          - guides/first-steps/learning.md
          - guides/first-steps/parking.md
          - guides/first-steps/v2x.md
          - guides/first-steps/instructor.md
      - Simulation:
          - guides/simulation/showcase.md
          - guides/simulation/console.md
          - guides/simulation/console-tools.md
          - guides/simulation/cli.md
          - guides/simulation/scenarios.md
          - guides/simulation/simulator.md
          - guides/simulation/sweeps.md
          - guides/simulation/plugins.md
      - ROS 2:
          - guides/ros/ros.md
          - guides/ros/rviz.md
          - guides/ros/gazebo.md
          - guides/ros/nav2.md
          - guides/ros/simulation-interfaces.md
          - guides/ros/lockstep.md
          - guides/ros/recovery.md
          - guides/ros/dds.md
          - guides/ros/hosts.md
      - Learning:
          - guides/learning/learning.md
          - guides/learning/tasks.md
          - guides/learning/training.md
          - guides/learning/autopilot.md
          - guides/learning/flight.md
          - guides/learning/racing.md
          - guides/learning/ks0223.md
      - Parking robots:
          - guides/parking/parking.md
          - guides/parking/valet.md
          - guides/parking/protective-stop.md
          - guides/parking/parking-tracking.md
          - guides/parking/parking-estimation.md
          - guides/parking/parking-chassis.md
          - guides/parking/robot.md
          - guides/parking/chassis-commissioning.md
          - guides/parking/chassis-driver.md
          - guides/parking/chassis-bridge.md
      - V2X:
          - guides/v2x/behavior.md
          - guides/v2x/junction.md
          - guides/v2x/road-networks.md
          - guides/v2x/attacks.md
          - guides/v2x/research.md
          - guides/v2x/opencda.md
      - Digital twin:
          - guides/twin/twin-controller.md
          - guides/twin/twin-gnss.md
          - guides/twin/twin-lessons.md
          - guides/twin/twin-scenes.md
          - guides/twin/twin-recordings.md
  - Reference:
      - Interfaces:
          - reference/cli-reference.md
          - reference/ros-reference.md
          - reference/http-api.md
          - reference/operator-api.md
          - reference/operator-hub.md
          - reference/operator-logs.md
          - reference/twin.md
      - Python API:
          - reference/python/running.md
          - reference/python/extending.md
          - reference/python/subsystems.md
          - reference/python/devices.md
      - Models and settings:
          - reference/vehicles.md
          - reference/urdf-robots.md
          - reference/tracks.md
          - reference/gazebo-worlds.md
          - reference/sensors.md
          - reference/gallery.md
          - reference/parameters.md
      - reference/limits.md
      - reference/performance.md
      - compatibility.md
      - stored-data.md
  - Developing:
      - developing/architecture.md
      - developing/recipes.md
      - developing/testing.md
