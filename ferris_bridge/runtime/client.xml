<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <!-- A node that starts after the client may find it only by its next announcement. After the
       initial ones, those come every 3 s. -->
  <participant profile_name="ferris_bridge_client" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>40</count>
            <period><sec>0</sec><nanosec>150000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
