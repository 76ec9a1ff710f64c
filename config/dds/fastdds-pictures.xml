<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS for the nodes that publish pictures, unless you have a profile of your own. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>pictures</transport_id>
      <type>SHM</type>
      <!-- The usual 512 KiB are overwritten before one large picture has been read. -->
      <segment_size>25165824</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uavsim" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>pictures</transport_id>
      </userTransports>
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
