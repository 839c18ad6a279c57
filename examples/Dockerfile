# For x86-64 and for a Jetson, which needs no GPU for this. The image has not yet been built.
#   docker build -f examples/Dockerfile -t ferris .
#   docker run --rm --network host --ipc host --cap-add SYS_NICE --ulimit rtprio=90 --ulimit memlock=-1 \
#     --stop-timeout 20 -v ferris:/data ferris robot:=go2 backend:=hardware interface:=eth0
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-c"]
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3-venv python3-dev ros-jazzy-robot-state-publisher \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv --system-site-packages /opt/ferris
ENV PATH=/opt/ferris/bin:$PATH

# The Go2's driver needs cyclonedds, which has no wheel for ARM.
RUN if [ "$(uname -m)" = aarch64 ]; then \
      git clone --depth 1 --branch 0.10.5 https://github.com/eclipse-cyclonedds/cyclonedds /tmp/dds \
   && cmake -S /tmp/dds -B /tmp/dds/build -DCMAKE_INSTALL_PREFIX=/opt/cyclonedds \
   && cmake --build /tmp/dds/build --target install --parallel \
   && CYCLONEDDS_HOME=/opt/cyclonedds pip install --no-cache-dir cyclonedds==0.10.5 \
   && rm -rf /tmp/dds; \
    fi

COPY . /opt/ws/src/ferris_bridge
RUN cd /opt/ws && . /opt/ros/jazzy/setup.bash \
 && pip install --no-cache-dir './src/ferris_bridge[go2,can]' \
 && python -m colcon build

WORKDIR /data
ENV FERRIS_RECORDINGS=/data/recordings PYTHONUNBUFFERED=1
# SIGINT sits the robot down. SIGTERM would drop it. For a biped, run with `--stop-timeout -1`.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", ". /opt/ws/install/setup.bash && exec ros2 launch ferris_bridge ferris.launch.py exit_on_failure:=true \"$@\"", "ferris"]
