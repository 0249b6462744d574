//! Sentiment labels and chat from one small language model.
