import pytest
from profwalk.model.kernels import communicates, family_of

NATIVE = "void at::native::"


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("Cijk_Alik_Bljk_BBS_BH_MT128x256x32_MI16x16x1", "matmul"),
        ("nvjet_tst_64x64_64x16_2x1_v_bz_TNT", "matmul"),
        ("void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16>(Params)", "matmul"),
        ("_matmul_ogs_NNT_bf16xbf16xmxfp4_128x128x128x1_swiglu", "matmul"),
        ("triton_tem_fused_mm_3", "matmul"),
        ("void pytorch_flash::flash_fwd_kernel<Softmax, Gemm>(Params)", "attention"),
        ("void flashinfer::BatchDecodeWithPagedKVCacheKernel<1>(Params)", "attention"),
        ("sm80_xmma_fprop_implicit_gemm_indexed_tf32f32", "convolution"),
        ("void flashinfer::norm::RMSNormKernel<8u>(int)", "norm"),
        ("triton_red_fused_add_addmm_native_layer_norm_1", "norm"),
        (NATIVE + "(anonymous namespace)::cunn_SoftMaxForward<8, float>(int)", "softmax"),
        ("triton_poi_fused__scaled_dot_product_flash_attention_addmm_2", "elementwise"),
        (NATIVE + "vectorized_elementwise_kernel<4, at::native::MulFunctor<float> >(int)", "elementwise"),
        (NATIVE + "reduce_kernel<512, 1, ReduceOp<float> >(int)", "reduction"),
        ("void vllm::reshape_and_cache_flash_kernel<float>(int)", "indexing"),
        ("void fbgemm_gpu::split_embedding_forward_kernel<float>(int)", "indexing"),
        ("void vllm::moe::topkGatingSoftmax<8>(int)", "indexing"),
        (NATIVE + "elementwise_kernel<128, at::native::direct_copy_kernel_cuda(int)>(int)", "copy"),
        ("Memset (Device)", "copy"),
        ("my_own_kernel", "other"),
    ],
)
def test_a_kernel_without_an_operator_goes_by_its_name(name, family):
    assert family_of(name) == family_of(name, "cudaGraphLaunch") == family


@pytest.mark.parametrize(
    ("name", "operator", "family"),
    [
        ("volta_sgemm_64x64_nt", "aten::convolution_backward", "convolution"),
        ("my_own_kernel", "aten::addmm", "matmul"),
        ("my_own_kernel", "aten::_softmax", "softmax"),
        ("my_own_kernel", "aten::mul_", "elementwise"),
        ("Memset (Device)", "aten::mm", "copy"),
        ("bmm_E4m3_t128x16", "vllm::moe_forward", "matmul"),
        ("my_own_kernel", "attention", "other"),
    ],
)
def test_the_operator_counts_first(name, operator, family):
    assert family_of(name, operator) == family


def test_communication_is_not_nccls_alone_and_fused_work_is_compute():
    pure = [
        "multimem_all_reduce_kernel",
        "void vllm::cross_device_reduce_1stage<float>(int)",
        "twoShotAllReduceKernel",
    ]
    assert all(map(communicates, [*pure, "void deep_ep::intranode::dispatch<8>(int)"]))
    assert not any(
        map(communicates, ["allreduce_fusion_kernel", "triton_poi_fused_all_reduce_0", "reduce_kernel"])
    )
