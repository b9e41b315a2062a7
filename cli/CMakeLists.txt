tenon_add_program(tenon-cli main.cpp bench.cpp classify.cpp inspect.cpp run.cpp common.cpp photo.cpp text.cpp)
set_target_properties(tenon-cli PROPERTIES OUTPUT_NAME tenon)
tenon_use_headers(tenon-cli PRIVATE cli11 json stb)
