# bench and vLLM in one container, on AMD GPUs. From the folder that holds your plan:
#   docker compose -f PATH/TO/compose.amd.yaml run --rm bench orchestrate plan.yaml
#   docker compose -f PATH/TO/compose.amd.yaml run --rm --service-ports bench serve runs/plan --host 0.0.0.0
services:
  bench:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        VLLM_IMAGE: ${VLLM_IMAGE:-vllm/vllm-openai-rocm:latest}
    init: true
    shm_size: 16g
    # Time to stop the server, and for a last push.
    stop_grace_period: 1m
    ports: ["127.0.0.1:8000:8000"]
    environment: [HF_TOKEN, VLLM_API_KEY]
    volumes:
      - ${PWD}:/work
      - ${HOME}/.cache/huggingface:/root/.cache/huggingface
      - compile-cache:/root/.cache/vllm
    devices: [/dev/kfd, /dev/dri]
    group_add: [video]
    security_opt: [seccomp=unconfined]
volumes:
  compile-cache: {}
