project(
  'fastlinkage', 'c', 'cpp', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11', 'cpp_std=c++17'],
)

py = import('python').find_installation(pure: false)

# A fused multiply-add rounds once, not twice, so results would depend on the processor.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
                      language: ['c', 'cpp'])

source_root = meson.current_source_dir() / 'src'
subdir('src/fastlinkage/_kernels')

install_subdir(
  'src/fastlinkage',
  install_dir: py.get_install_dir(),
  exclude_directories: ['_kernels', '__pycache__'],
  install_tag: 'python-runtime',
)
