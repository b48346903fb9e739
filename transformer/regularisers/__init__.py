"""Three regularisers that are newer than the paper. They lost the appendix's trials."""
