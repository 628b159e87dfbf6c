weft_script_test(models LABELS plain)
