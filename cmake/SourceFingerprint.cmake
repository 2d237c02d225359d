# cmake -DROOT=CHECKOUT -DOUTPUT=FILE -P SourceFingerprint.cmake
file(GLOB_RECURSE sources ${ROOT}/include/*.hpp ${ROOT}/src/*.cpp ${ROOT}/src/*.cu
                          ${ROOT}/src/*.css ${ROOT}/src/*.html ${ROOT}/src/*.js)
foreach(source IN LISTS sources)
  file(SHA256 ${source} hash)
  string(SHA256 fingerprint "${fingerprint}${hash}")
endforeach()
string(SUBSTRING ${fingerprint} 0 12 fingerprint)
file(WRITE ${OUTPUT} "#include \"collbench/base/cli/version.hpp\"
const char* collbench::source_fingerprint() { return \"${fingerprint}\"; }
")
