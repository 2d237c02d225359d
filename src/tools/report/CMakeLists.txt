add_module(report . PUBLIC collbench_analysis)

# Embeds each asset as a string: assets/style.css becomes assets::style_css in report_assets.hpp.
file(GLOB assets CONFIGURE_DEPENDS assets/*.css assets/*.html assets/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  file(READ ${asset} text)
  string(REGEX REPLACE ".*/(.*)\\." "\\1_" name ${asset})
  string(APPEND strings "constexpr const char* ${name} = R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT report_assets.hpp CONTENT "#pragma once\nnamespace assets {\n@strings@}\n" @ONLY)
target_include_directories(collbench_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
