import pytest
from profwalk.analysis.frames.short_names import short_name
from profwalk.parsers import Frame

NATIVE = "void at::native::"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            NATIVE + "vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, float, float, at::native::"
            "binary_internal::MulFunctor<float> >, at::detail::Array<char*, 3> >(int)",
            "vectorized_elementwise_kernel<MulFunctor>",
        ),
        (
            NATIVE + "elementwise_kernel<128, 2, at::native::gpu_kernel_impl<at::native::(anonymous namespace)::"
            "where_kernel_impl(at::TensorIterator&)::{lambda()#1}::operator()() const::{lambda(bool)#1}> >(int)",
            "elementwise_kernel<where_kernel_impl>",
        ),
        (NATIVE + "vectorized_elementwise_kernel<4, at...", "vectorized_elementwise_kernel"),
        ("void cutlass::Kernel2<cutlass_80_simt_sgemm_nn>(cutlass_80::Params)", "cutlass_80_simt_sgemm_nn"),
        ("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", "ncclDevKernel_Generic"),
        ("_ZN2ck6device12_GLOBAL__N_19conv_gemmINS_4TileEEEvi", "conv_gemm"),
        ("Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)"),
        ("Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_MT128x256x32_MI16x16x1_SN_WG32_8_1", "Cijk_Alik_Bljk_BBS_MT128x256x32"),
        (
            "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_cublas",
            "sm90_xmma_gemm_bf16bf16_128x128x64",
        ),
        ("ncclKernel_AllReduce_RING_LL_Sum_float(ncclWorkElem)", "ncclKernel_AllReduce_Sum_float"),
        ("_ZN7ck_tile6kentryILi1ENS_12Rmsnorm2dFwdINS_4TileEEEvi", "Rmsnorm2dFwd"),
        (
            "void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwd<1> > >(int)",
            "FlashAttnFwd",
        ),
        ("std::enable_if<(8)>(0), void>::type vllm::add_rms_norm_kernel<float, 8>(int)", "add_rms_norm_kernel"),
        ("ampere_sgemm_32x128_tn", "ampere_sgemm_32x128_tn"),
    ],
)
def test_a_kernel_keeps_its_name_and_its_functor(name, expected):
    assert short_name(Frame(name, kind="device")) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("{method 'read' of '_io.BufferedReader' objects}", "BufferedReader.read"),
        ("{built-in method builtins.isinstance}", "isinstance"),
        ("<built-in method to of Tensor object at 0x7d67180cc190>", "Tensor.to"),
        ("<built-in method rsqrt of type object>", "rsqrt"),
        ("autograd::engine::evaluate_function: AddmmBackward0", "autograd: AddmmBackward0"),
        ("std::vector<int, std::allocator<int> >::push_back(int const&)", "vector::push_back"),
        ("std::less<int>::operator()(int, int) const", "less::operator()"),
        ("_make_iterencode.<locals>._iterencode", "_iterencode"),
        ("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "DataLoader.__next__"),
        ("Optimizer.step#SGD.step", "SGD.step"),
        ("nn.Module: Linear_3", "Linear_3"),
        ("aten::mm", "aten::mm"),
        ("void ", "void "),
        ("_Zero", "_Zero"),
    ],
)
def test_other_names(name, expected):
    assert short_name(Frame(name)) == expected
