"""What a partition needs before it is built: its inputs, someone's word, and its branch's choice."""
