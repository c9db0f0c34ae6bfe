rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 4000000000
  files:
  - duration:
      nanoseconds: 4000000000
    message_count: 22
    path: halts.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 22
  relative_file_paths:
  - halts.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 21
    topic_metadata:
      name: /pose
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
      type_description_hash: 
        RIHS01_10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8
  - message_count: 1
    topic_metadata:
      name: /halt
      offered_qos_profiles: []
      serialization_format: cdr
      type: std_msgs/msg/Empty
      type_description_hash: 
        RIHS01_20b625256f32d5dbc0d04fee44f43c41e51c70d3502f84b4a08e7a9c26a96312
  version: 9
