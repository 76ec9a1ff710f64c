<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS for uavsim's nodes, unless you have a profile of your own. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="uavsim" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <!-- A stock node calls only by multicast, so it waits for our next announcement. -->
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>500000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
