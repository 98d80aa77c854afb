package builtin

func families() []family {
	return []family{arithmeticFunctions}
}
