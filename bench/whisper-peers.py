"""Keeps one of Whisper's Python implementations warm for the transcription benchmark.

Usage: whisper-peers.py ENGINE MODEL THREADS FOLDER
Reads a line of JSON for each job, {"file", "language", "batched"}, and answers with one, {"text"}.
Both engines get their weights from the hub's openai/whisper-MODEL, as the worker does in the benchmark.
"""

import json
import sys

BATCH_SIZE = 8
# Like the worker's decoding on a CPU: greedy, with two candidates at each higher temperature when a window fails.
DECODING = {"best_of": 2, "condition_on_previous_text": False}

OPENAI_NAMES = {
    "model.": "",
    ".layers.": ".blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
}


def openai_whisper(source, threads):
    import torch
    import whisper
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    torch.set_num_threads(threads)
    with open(hf_hub_download(source, "config.json")) as file:
        config = json.load(file)
    dimensions = whisper.ModelDimensions(
        config["num_mel_bins"],
        config["max_source_positions"],
        config["d_model"],
        config["encoder_attention_heads"],
        config["encoder_layers"],
        config["vocab_size"],
        config["max_target_positions"],
        config["d_model"],
        config["decoder_attention_heads"],
        config["decoder_layers"],
    )
    weights = {}
    for name, tensor in load_file(hf_hub_download(source, "model.safetensors")).items():
        for theirs, ours in OPENAI_NAMES.items():
            name = name.replace(theirs, ours)
        weights[name] = tensor
    model = whisper.Whisper(dimensions)
    model.load_state_dict(weights)
    return lambda job: model.transcribe(job["file"], language=job.get("language"), fp16=False, **DECODING)["text"]


def faster_whisper(source, threads, folder):
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    converter = TransformersConverter(source, copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(folder, quantization="float16", force=True)
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=threads)
    batched = BatchedInferencePipeline(model)

    def transcribe(job):
        options = {"language": job.get("language"), "beam_size": 1, **DECODING}
        if job.get("batched"):
            segments, _ = batched.transcribe(job["file"], batch_size=BATCH_SIZE, **options)
        else:
            segments, _ = model.transcribe(job["file"], **options)
        return "".join(segment.text for segment in segments)

    return transcribe


def main(engine, size, threads, folder):
    source = f"openai/whisper-{size}"
    if engine == "openai-whisper":
        transcribe = openai_whisper(source, int(threads))
    else:
        transcribe = faster_whisper(source, int(threads), folder)
    for line in sys.stdin:
        print(json.dumps({"text": transcribe(json.loads(line))}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
