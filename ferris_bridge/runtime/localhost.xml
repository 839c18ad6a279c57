<?xml version="1.0" encoding="UTF-8"?>
<!-- UDP on loopback alone. ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST would add shared memory, and
     answer any host that names this one in its ROS_STATIC_PEERS. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <!-- The kernel cuts this down to net.core.rmem_max. -->
      <receiveBufferSize>4194304</receiveBufferSize>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="ferris_bridge" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <builtin>
        <!-- A node that misses another's first announcements would wait 3 s for the next. -->
        <discovery_config>
          <initialAnnouncements>
            <count>30</count>
            <period><sec>0</sec><nanosec>200000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
        <!-- A unicast locator, even an empty one, turns multicast off. -->
        <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
  <!-- As in services.xml. -->
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>0</sec><nanosec>200000</nanosec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
