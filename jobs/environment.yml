# Everything that the build and the tests need, without root:
#   micromamba create -f jobs/environment.yml && micromamba activate helmholtz && jobs/quickstart
name: helmholtz
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - make
  - ninja
  - pkg-config
  - openmpi
  - hdf5=*=nompi*
  - openblas
  - libboost-devel
  - libhwy
  - fmt
  - nlohmann_json
  - zlib
  - libzip
  - libpng
  - libjpeg-turbo
  - libexif
  - libmatio
  - gtest
  - gmock
