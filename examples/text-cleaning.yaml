# Repairs and filters text in English, Chinese or both. It needs no model.
#
#   tamis run examples/text-cleaning.yaml --dataset_path texts.jsonl
export_path: outputs/text-cleaning/texts.jsonl

process:
  - clean_email_mapper:
  - clean_links_mapper:
  - fix_unicode_mapper:
  - punctuation_normalization_mapper:
  - whitespace_normalization_mapper:
  - text_length_filter:
      min_len: 100
  - average_line_length_filter:
      max_len: 1500
  - maximum_line_length_filter:
      max_len: 5000
  - alphanumeric_filter:
      min_ratio: 0.4
  - special_characters_filter:
      max_ratio: 0.5
  # `zh` segments Chinese, and leaves other text its words.
  - words_num_filter:
      lang: zh
      min_num: 20
  - word_repetition_filter:
      lang: zh
      max_ratio: 0.4
  - character_repetition_filter:
      max_ratio: 0.3
