find_package(fmt REQUIRED)

file(GLOB rules CONFIGURE_DEPENDS alerts/*.cpp memory/*.cpp scheduling/*.cpp transfers/*.cpp)
add_library(gpuopt_findings STATIC analyser.cpp ranking.cpp rules.cpp ${rules})
target_link_libraries(gpuopt_findings PUBLIC gpuopt_replay PRIVATE fmt::fmt gpuopt_kernel_rules)
