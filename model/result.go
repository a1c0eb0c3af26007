package model

// Result holds one answer for each question, in request order.
type Result struct {
	Answers []Answer
	Usage   Usage
}

// Answer is a distribution over a question's options.
type Answer struct {
	ID   string
	Type Type
	// Options are the question's, and Probabilities, which sum to 1, follow
	// their order.
	Options       []Option
	Probabilities []float64
	// Orders counts the option orders that Probabilities is the mean of, and
	// OrdersAgreed those among them whose likeliest option is the mean's. The
	// answer held if the two are equal. Both are 0 unless [Request.Orders] is set.
	Orders, OrdersAgreed int
}

// Usage says how much was read, and what was done to input beyond a budget.
type Usage struct {
	// InputTokens counts as the model's upstream does: the state once for each
	// row, or once for the request if its rows share it as a prefix.
	InputTokens int
	// Rows counts the rows computed: one for each question, unless windows,
	// rounds or orders took more.
	Rows int
	// StateTokens is the length of the whole state, and StateTokensDropped the
	// most that any question lost of it.
	StateTokens, StateTokensDropped int
	// Truncated lists the questions that lost any token of their instructions,
	// options or state.
	Truncated []string
	// Widened lists the questions that got more than the budget of the head or of the row.
	Widened []string
	// Windowed lists the questions that read the state in windows, and Narrowed
	// those whose options were narrowed in rounds.
	Windowed, Narrowed []string
	// StateCached says that the state came from the state cache.
	StateCached bool
}
