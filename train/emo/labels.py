"""The three label sets, and where each stands among the twelve logits of a head."""

SETS = {
    "polarity": ["positive", "negative"],
    "three_way": ["positive", "neutral", "negative"],
    "emotions": ["joy", "anger", "sadness", "fear", "disgust", "surprise", "neutral"],
}
COLUMNS = {"polarity": slice(0, 2), "three_way": slice(2, 5), "emotions": slice(5, 12)}
LOGITS = 12
# What a text may be feeling when only its side is known.
EMOTIONS_OF = {
    "positive": ("joy",),
    "negative": ("anger", "sadness", "fear", "disgust"),
    "neutral": ("neutral",),
}
