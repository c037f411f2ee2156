# Put your config.toml in a folder named config beside this file, then: docker compose up -d --build
name: edge-agent
services:
  edge-agent:
    build: ..
    restart: unless-stopped
    # The agent's name and its sessions on the broker follow this. Give each agent its own.
    hostname: edge-agent
    # So that mqtt://localhost and gpsd://localhost mean this machine.
    network_mode: host
    volumes:
      - ./config:/etc/edge-agent:ro
      - state:/var/lib/edge-agent
      # For a serial input, add this line and the two keys below. Unlike `devices`, they let an
      # adapter be absent at the start, and be plugged in again.
      # - /dev:/dev:ro
    # device_cgroup_rules: ["c 188:* rw", "c 166:* rw"]   # ttyUSB and ttyACM
    # group_add: ["20"]                                   # dialout's number on this machine
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  state:
