"""Learning from work: episodes and their evidence, reviews, trials, evaluation and the curator."""
