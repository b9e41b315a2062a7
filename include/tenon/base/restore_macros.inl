// Undoes hide_macros.inl.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("emit")
#pragma pop_macro("slots")
#pragma pop_macro("check")
