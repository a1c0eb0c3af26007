// Package calibrate fits a model's probabilities to a user's labelled examples.
//
// `gavel calibrate`, or [Run], fits a temperature and a threshold for each question
// and writes them to a file. [Load] reads that file, and [File.Apply] wraps a model so
// that its answers use it. The wrapped model goes wherever the plain one does, and
// gives the same choices.
//
// A file belongs to the checkpoint that it was fitted on. For any other, Apply
// fails with [ErrOtherCheckpoint]. docs/labelling.md has the method and the format.
package calibrate
