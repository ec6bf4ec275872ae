kernels = [
  'adjacent_means',
  'ball',
  'bit_space',
  'candidates',
  'checksum',
  'close_pairs',
  'clusters',
  'colouring',
  'complete_clusters',
  'covers',
  'detours',
  'duplicates',
  'eccentricity',
  'edge_lists',
  'far_tree',
  'farthest_pair',
  'farthest_point',
  'forest',
  'fractional_cover',
  'graph',
  'graph_clusters',
  'groups',
  'kdtree',
  'lance_williams',
  'leaf_order',
  'linkage_matrix',
  'list_clusters',
  'margins',
  'matrix',
  'mean_clusters',
  'members',
  'merge_heap',
  'merge_rounds',
  'minimax',
  'neighbourhoods',
  'pairwise',
  'points',
  'product_space',
  'pulse',
  'remaining',
  'row_clusters',
  'scipy_order',
  'simd',
  'sketch',
  'sketched_means',
  'space',
  'spanning_tree',
  'sparse_space',
  'tree_clusters',
  'tree_minimax',
  'tree_queries',
  'tree_traversal',
  'tree_walks',
  'ward_space',
  'window_clusters',
]

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx512 = ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mprefer-vector-width=512']
  instruction_sets += {'avx2': ['-mavx2', '-mfma'], 'avx512': avx512, 'vnni': avx512 + '-mavx512vnni'}
endif

primitives = [static_library('dispatch', 'native/dispatch.c')]
foreach name, flags : instruction_sets
  primitives += static_library(
    'simd_' + name, 'native/simd.cpp',
    cpp_args: flags + ['-DINSTRUCTION_SET=' + name, '-fno-exceptions'],
  )
endforeach

# One copy of Cython's memoryview support serves every module.
cython = find_program(meson.get_compiler('cython').cmd_array()[0])
utility = custom_target(
  output: '_cyutility.c',
  command: [cython, '-3', '--generate-shared=@OUTPUT@'],
)
py.extension_module('_cyutility', utility, subdir: 'fastlinkage/_kernels', install: true)

math = meson.get_compiler('c').find_library('m', required: false)
cython_args = [
  '-I', source_root,
  '--shared=fastlinkage._kernels._cyutility',
  '-Xboundscheck=' + get_option('bounds_checks').to_string('True', 'False'),
  '-Xwraparound=False,initializedcheck=False,cdivision=True,auto_pickle=False',
]
foreach name : kernels
  py.extension_module(
    name, name + '.pyx',
    cython_args: cython_args,
    c_args: '-Wno-unused-function',
    include_directories: 'native',
    link_with: name == 'simd' ? primitives : [],
    dependencies: math,
    subdir: 'fastlinkage/_kernels',
    install: true,
  )
  py.install_sources(name + '.pyi', subdir: 'fastlinkage/_kernels')
endforeach
py.install_sources('__init__.py', subdir: 'fastlinkage/_kernels')
