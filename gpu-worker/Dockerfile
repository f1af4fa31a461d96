# The transcription worker. `codex-devpod transcriber start` builds it; docs/transcription.md says how to by hand.
# For a GPU, BASE has whisper-server on PATH.
ARG NODE_IMAGE=docker.io/library/node:24-bookworm-slim
ARG BASE=${NODE_IMAGE}

FROM ${NODE_IMAGE} AS node
USER root
# An image with a model baked in is for a machine with no network, so it gets the engine too.
ARG MODEL
RUN mkdir /engine && if [ -n "$MODEL" ]; then \
    npm install --ignore-scripts --no-save --prefix /engine onnxruntime-node@1.31.1 && \
    rm -r /engine/node_modules/onnxruntime-node/bin/*/darwin /engine/node_modules/onnxruntime-node/bin/*/win32; \
  fi

# whisper.cpp's CUDA image is compiled for the CPU that built it, and dies of an illegal instruction on some others.
# One library has such instructions, and its source is in the image. RECOMPILE compiles it for this machine. An image
# with a model baked in may travel, so it gets AVX2 and no more.
FROM ${BASE} AS recompiled
USER root
ARG MODEL
ARG RECOMPILE
RUN set -e; mkdir /recompiled; \
  library=$(find /app/build -type f -name 'libggml-cpu.so*' 2>/dev/null | head -n 1); \
  if [ -n "$library" ] && [ -n "$RECOMPILE$MODEL" ] && [ "$(uname -m)" = x86_64 ]; then \
    apt-get update; apt-get install --yes --no-install-recommends g++ make; \
    cmake -S /app -B /tmp/build -DCMAKE_BUILD_TYPE=Release -DWHISPER_BUILD_EXAMPLES=OFF -DWHISPER_BUILD_TESTS=OFF \
      ${MODEL:+-DGGML_NATIVE=OFF}; \
    cmake --build /tmp/build --target ggml-cpu --parallel "$(nproc)"; \
    install -D "$(find /tmp/build -type f -name 'libggml-cpu.so*')" "/recompiled$library"; \
  fi

FROM ${BASE}
USER root
RUN command -v ffmpeg >/dev/null || { \
    apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl ffmpeg && \
    rm -r /var/lib/apt/lists/*; \
  }
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /engine/ /opt/transcriber/
COPY --from=recompiled /recompiled/ /

# To bake a model in, give its name and its SHA-256.
ARG MODEL
ARG MODEL_SHA256
ARG HF_ENDPOINT=https://huggingface.co
RUN set -e; mkdir -p /opt/transcriber/models /models /data; chown 10001:10001 /models /data; \
  if [ -n "$MODEL" ]; then \
    cd /opt/transcriber/models; : "${MODEL_SHA256:?is needed with MODEL}"; \
    curl --fail --location --remote-name "$HF_ENDPOINT/ggerganov/whisper.cpp/resolve/main/ggml-$MODEL.bin"; \
    echo "$MODEL_SHA256  ggml-$MODEL.bin" | sha256sum --check; \
  fi

# The pattern lets the second be missing. For a CPU, `transcriber start` puts ONNX Runtime there.
COPY --chown=10001:10001 dist/transcriber.cjs dist/onnx-runtim[e] /opt/transcriber/
USER 10001:10001
ENV HOME=/tmp
ENTRYPOINT ["node", "/opt/transcriber/transcriber.cjs", "--resident"]
