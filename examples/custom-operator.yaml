# Runs the operator in custom-operator/, which is written for ModelArts.
#
#   tamis run examples/custom-operator.yaml
#   tamis pack examples/custom-operator --output outputs/custom-operator.tar
dataset_path: examples/custom-operator.jsonl
export_path: outputs/custom-operator/scored.jsonl

process:
  - custom_operator:
      path: examples/custom-operator
      op_args: {min_score: 1}
