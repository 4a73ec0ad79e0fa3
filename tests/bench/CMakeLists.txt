add_executable(open_close open_close.c)
target_link_libraries(open_close PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(open_close PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_executable(many_ranks many_ranks.cpp)
target_link_libraries(many_ranks PRIVATE gpuopt_cluster)
set_target_properties(many_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
