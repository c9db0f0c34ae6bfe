"""Bags of a robot's odometry, with or without a camera's images, in each format."""

from random import Random

import numpy
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1, rosbag2

from tests.recordings.test_ros import LOG, built, odom, store

FORMS = ("mcap-zstd", "mcap", "db3", "bag-lz4", "bag")
IMAGE, ODOMETRY = "sensor_msgs/msg/Image", "nav_msgs/msg/Odometry"


def write(folder, form, odometry, images, size):
    """`odometry` and `images` are seconds of log time. An image has `size` bytes of noise, which compress to a half."""
    is_ros1 = form.startswith("bag")
    types = store(is_ros1)
    serialise = types.serialize_ros1 if is_ros1 else types.serialize_cdr
    picture = built(types, IMAGE, {})
    picture.data = numpy.frombuffer(Random(0).randbytes(size // 2) + bytes(size // 2), numpy.uint8)
    image = bytes(serialise(picture, IMAGE))

    def messages():
        for t, topic in sorted([*((t, "/odom") for t in odometry), *((t, "/camera") for t in images)]):
            logged = LOG * 10**9 + round(t * 1e9)
            if topic == "/odom":
                yield (
                    logged,
                    topic,
                    ODOMETRY,
                    bytes(serialise(built(types, ODOMETRY, odom(t, t / 10, 0.1)[3]), ODOMETRY)),
                )
            else:  # a compressor must not find one image in the next
                noise = Random(logged).randbytes(size // 2)
                yield logged, topic, IMAGE, image.replace(picture.data[: size // 2].tobytes(), noise)

    folder.mkdir(exist_ok=True)
    if form.startswith("mcap"):
        return _write_mcap(folder / "run.mcap", messages(), types, is_compressed=form != "mcap")
    writer = rosbag1.Writer(folder / "run.bag") if is_ros1 else rosbag2.Writer(folder / "run", version=8)
    if form == "bag-lz4":
        writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
    with writer:
        connections = {}
        for logged, topic, name, data in messages():
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            writer.write(connections[topic], logged, data)
    return folder / ("run.bag" if is_ros1 else "run")


def _write_mcap(path, messages, types, is_compressed):
    """With the format's own library. Only the compressed chunks have checksums."""
    with path.open("wb") as file:
        compression = CompressionType.ZSTD if is_compressed else CompressionType.NONE
        writer = Writer(file, compression=compression, enable_crcs=is_compressed)
        writer.start("ros2")
        channels = {}
        for logged, topic, name, data in messages:
            if topic not in channels:
                schema = writer.register_schema(name, "ros2msg", types.generate_msgdef(name, ros_version=2)[0].encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], logged, data, logged)
        writer.finish()
    return path
