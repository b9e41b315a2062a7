// Undoes hide_macros.inl.
#pragma pop_macro("min")
#pragma pop_macro("max")
