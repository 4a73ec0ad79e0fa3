find_package(fmt REQUIRED)

add_library(gpuopt_cluster STATIC merge.cpp merge_saves.cpp node_folders.cpp)
target_link_libraries(gpuopt_cluster PUBLIC gpuopt_checkpoint gpuopt_timeline PRIVATE fmt::fmt)
