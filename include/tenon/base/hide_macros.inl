// Other libraries make macros of ordinary words: windows.h of min and max, Qt of emit and slots, and Unreal of check.
// Each public header hides them while it is read.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("emit")
#pragma push_macro("slots")
#pragma push_macro("check")
#undef min
#undef max
#undef emit
#undef slots
#undef check
