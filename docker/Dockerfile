# Adds bench to any vLLM image that is based on glibc. From the repository's root:
#   docker build -f docker/Dockerfile --build-arg VLLM_IMAGE=vllm/vllm-openai:v0.35.0 -t phasebench .
ARG VLLM_IMAGE=vllm/vllm-openai:latest

FROM maven:3-eclipse-temurin-17 AS build
WORKDIR /source
COPY . .
RUN mvn --batch-mode --no-transfer-progress -Dquick -Dmaven.test.skip -Pdist package

FROM ${VLLM_IMAGE}
COPY --from=build /source/target/dist/phasebench /opt/phasebench
ENV PATH=/opt/phasebench:$PATH
WORKDIR /work
ENTRYPOINT ["bench"]
CMD ["--help"]
