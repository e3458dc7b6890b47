# The benchmark's captions. Tamis and the transformers peer both read this file.
process:
  - video_captioning_from_vlm_mapper:
      hf_model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
      frame_sampling_method: uniform
      frame_num: 3
      prompt: Describe this video in one sentence.
      sampling_params: {max_new_tokens: 20}
