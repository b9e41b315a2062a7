// Without NOMINMAX, windows.h makes macros of min and max. Each public header hides them while it is read.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
