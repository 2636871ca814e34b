; ModuleID = 'FIRModule'
source_filename = "FIRModule"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@_QQfmatmulX0 = internal constant [20 x i8] c"earlier_wrapper.f90\00"

define void @products(ptr %0, ptr %1, ptr %2, ptr %3, ptr %4) local_unnamed_addr #0 {
  %6 = alloca { ptr, i64, i32, i8, i8, i8, i8, [2 x [3 x i64]] }, align 8
  %7 = alloca { ptr, i64, i32, i8, i8, i8, i8, [2 x [3 x i64]] }, align 8
  %8 = alloca { ptr, i64, i32, i8, i8, i8, i8, [2 x [3 x i64]] }, align 8
  %9 = alloca { ptr, i64, i32, i8, i8, i8, i8, [2 x [3 x i64]] }, align 8
  %10 = alloca { ptr, i64, i32, i8, i8, i8, i8, [2 x [3 x i64]] }, align 8
  store ptr %2, ptr %10, align 8, !tbaa !4
  %.fca.1.gep = getelementptr inbounds nuw i8, ptr %10, i64 8
  store i64 8, ptr %.fca.1.gep, align 8, !tbaa !4
  %.fca.2.gep = getelementptr inbounds nuw i8, ptr %10, i64 16
  store i32 20240719, ptr %.fca.2.gep, align 8, !tbaa !4
  %.fca.3.gep = getelementptr inbounds nuw i8, ptr %10, i64 20
  store i8 2, ptr %.fca.3.gep, align 4, !tbaa !4
  %.fca.4.gep = getelementptr inbounds nuw i8, ptr %10, i64 21
  store i8 28, ptr %.fca.4.gep, align 1, !tbaa !4
  %.fca.5.gep = getelementptr inbounds nuw i8, ptr %10, i64 22
  store i8 0, ptr %.fca.5.gep, align 2, !tbaa !4
  %.fca.6.gep = getelementptr inbounds nuw i8, ptr %10, i64 23
  store i8 0, ptr %.fca.6.gep, align 1, !tbaa !4
  %.fca.7.0.0.gep = getelementptr inbounds nuw i8, ptr %10, i64 24
  store i64 1, ptr %.fca.7.0.0.gep, align 8, !tbaa !4
  %.fca.7.0.1.gep = getelementptr inbounds nuw i8, ptr %10, i64 32
  store i64 20, ptr %.fca.7.0.1.gep, align 8, !tbaa !4
  %.fca.7.0.2.gep = getelementptr inbounds nuw i8, ptr %10, i64 40
  store i64 8, ptr %.fca.7.0.2.gep, align 8, !tbaa !4
  %.fca.7.1.0.gep = getelementptr inbounds nuw i8, ptr %10, i64 48
  store i64 1, ptr %.fca.7.1.0.gep, align 8, !tbaa !4
  %.fca.7.1.1.gep = getelementptr inbounds nuw i8, ptr %10, i64 56
  store i64 20, ptr %.fca.7.1.1.gep, align 8, !tbaa !4
  %.fca.7.1.2.gep = getelementptr inbounds nuw i8, ptr %10, i64 64
  store i64 160, ptr %.fca.7.1.2.gep, align 8, !tbaa !4
  store ptr %0, ptr %9, align 8, !tbaa !4
  %.fca.1.gep4 = getelementptr inbounds nuw i8, ptr %9, i64 8
  store i64 8, ptr %.fca.1.gep4, align 8, !tbaa !4
  %.fca.2.gep6 = getelementptr inbounds nuw i8, ptr %9, i64 16
  store i32 20240719, ptr %.fca.2.gep6, align 8, !tbaa !4
  %.fca.3.gep8 = getelementptr inbounds nuw i8, ptr %9, i64 20
  store i8 2, ptr %.fca.3.gep8, align 4, !tbaa !4
  %.fca.4.gep10 = getelementptr inbounds nuw i8, ptr %9, i64 21
  store i8 28, ptr %.fca.4.gep10, align 1, !tbaa !4
  %.fca.5.gep12 = getelementptr inbounds nuw i8, ptr %9, i64 22
  store i8 0, ptr %.fca.5.gep12, align 2, !tbaa !4
  %.fca.6.gep14 = getelementptr inbounds nuw i8, ptr %9, i64 23
  store i8 0, ptr %.fca.6.gep14, align 1, !tbaa !4
  %.fca.7.0.0.gep16 = getelementptr inbounds nuw i8, ptr %9, i64 24
  store i64 1, ptr %.fca.7.0.0.gep16, align 8, !tbaa !4
  %.fca.7.0.1.gep18 = getelementptr inbounds nuw i8, ptr %9, i64 32
  store i64 20, ptr %.fca.7.0.1.gep18, align 8, !tbaa !4
  %.fca.7.0.2.gep20 = getelementptr inbounds nuw i8, ptr %9, i64 40
  store i64 8, ptr %.fca.7.0.2.gep20, align 8, !tbaa !4
  %.fca.7.1.0.gep22 = getelementptr inbounds nuw i8, ptr %9, i64 48
  store i64 1, ptr %.fca.7.1.0.gep22, align 8, !tbaa !4
  %.fca.7.1.1.gep24 = getelementptr inbounds nuw i8, ptr %9, i64 56
  store i64 20, ptr %.fca.7.1.1.gep24, align 8, !tbaa !4
  %.fca.7.1.2.gep26 = getelementptr inbounds nuw i8, ptr %9, i64 64
  store i64 160, ptr %.fca.7.1.2.gep26, align 8, !tbaa !4
  store ptr %1, ptr %8, align 8, !tbaa !4
  %.fca.1.gep30 = getelementptr inbounds nuw i8, ptr %8, i64 8
  store i64 8, ptr %.fca.1.gep30, align 8, !tbaa !4
  %.fca.2.gep32 = getelementptr inbounds nuw i8, ptr %8, i64 16
  store i32 20240719, ptr %.fca.2.gep32, align 8, !tbaa !4
  %.fca.3.gep34 = getelementptr inbounds nuw i8, ptr %8, i64 20
  store i8 2, ptr %.fca.3.gep34, align 4, !tbaa !4
  %.fca.4.gep36 = getelementptr inbounds nuw i8, ptr %8, i64 21
  store i8 28, ptr %.fca.4.gep36, align 1, !tbaa !4
  %.fca.5.gep38 = getelementptr inbounds nuw i8, ptr %8, i64 22
  store i8 0, ptr %.fca.5.gep38, align 2, !tbaa !4
  %.fca.6.gep40 = getelementptr inbounds nuw i8, ptr %8, i64 23
  store i8 0, ptr %.fca.6.gep40, align 1, !tbaa !4
  %.fca.7.0.0.gep42 = getelementptr inbounds nuw i8, ptr %8, i64 24
  store i64 1, ptr %.fca.7.0.0.gep42, align 8, !tbaa !4
  %.fca.7.0.1.gep44 = getelementptr inbounds nuw i8, ptr %8, i64 32
  store i64 20, ptr %.fca.7.0.1.gep44, align 8, !tbaa !4
  %.fca.7.0.2.gep46 = getelementptr inbounds nuw i8, ptr %8, i64 40
  store i64 8, ptr %.fca.7.0.2.gep46, align 8, !tbaa !4
  %.fca.7.1.0.gep48 = getelementptr inbounds nuw i8, ptr %8, i64 48
  store i64 1, ptr %.fca.7.1.0.gep48, align 8, !tbaa !4
  %.fca.7.1.1.gep50 = getelementptr inbounds nuw i8, ptr %8, i64 56
  store i64 20, ptr %.fca.7.1.1.gep50, align 8, !tbaa !4
  %.fca.7.1.2.gep52 = getelementptr inbounds nuw i8, ptr %8, i64 64
  store i64 160, ptr %.fca.7.1.2.gep52, align 8, !tbaa !4
  call void @fmatmul_assign(ptr nonnull %10, ptr nonnull %9, ptr nonnull %8, ptr nonnull @_QQfmatmulX0, i32 6, i32 0)
  store ptr %3, ptr %7, align 8, !tbaa !4
  %.fca.1.gep56 = getelementptr inbounds nuw i8, ptr %7, i64 8
  store i64 8, ptr %.fca.1.gep56, align 8, !tbaa !4
  %.fca.2.gep58 = getelementptr inbounds nuw i8, ptr %7, i64 16
  store i32 20240719, ptr %.fca.2.gep58, align 8, !tbaa !4
  %.fca.3.gep60 = getelementptr inbounds nuw i8, ptr %7, i64 20
  store i8 2, ptr %.fca.3.gep60, align 4, !tbaa !4
  %.fca.4.gep62 = getelementptr inbounds nuw i8, ptr %7, i64 21
  store i8 28, ptr %.fca.4.gep62, align 1, !tbaa !4
  %.fca.5.gep64 = getelementptr inbounds nuw i8, ptr %7, i64 22
  store i8 0, ptr %.fca.5.gep64, align 2, !tbaa !4
  %.fca.6.gep66 = getelementptr inbounds nuw i8, ptr %7, i64 23
  store i8 0, ptr %.fca.6.gep66, align 1, !tbaa !4
  %.fca.7.0.0.gep68 = getelementptr inbounds nuw i8, ptr %7, i64 24
  store i64 1, ptr %.fca.7.0.0.gep68, align 8, !tbaa !4
  %.fca.7.0.1.gep70 = getelementptr inbounds nuw i8, ptr %7, i64 32
  store i64 20, ptr %.fca.7.0.1.gep70, align 8, !tbaa !4
  %.fca.7.0.2.gep72 = getelementptr inbounds nuw i8, ptr %7, i64 40
  store i64 8, ptr %.fca.7.0.2.gep72, align 8, !tbaa !4
  %.fca.7.1.0.gep74 = getelementptr inbounds nuw i8, ptr %7, i64 48
  store i64 1, ptr %.fca.7.1.0.gep74, align 8, !tbaa !4
  %.fca.7.1.1.gep76 = getelementptr inbounds nuw i8, ptr %7, i64 56
  store i64 20, ptr %.fca.7.1.1.gep76, align 8, !tbaa !4
  %.fca.7.1.2.gep78 = getelementptr inbounds nuw i8, ptr %7, i64 64
  store i64 160, ptr %.fca.7.1.2.gep78, align 8, !tbaa !4
  call void @fmatmul_assign(ptr nonnull %7, ptr nonnull %9, ptr nonnull %8, ptr nonnull @_QQfmatmulX0, i32 7, i32 1)
  store ptr %4, ptr %6, align 8, !tbaa !4
  %.fca.1.gep82 = getelementptr inbounds nuw i8, ptr %6, i64 8
  store i64 8, ptr %.fca.1.gep82, align 8, !tbaa !4
  %.fca.2.gep84 = getelementptr inbounds nuw i8, ptr %6, i64 16
  store i32 20240719, ptr %.fca.2.gep84, align 8, !tbaa !4
  %.fca.3.gep86 = getelementptr inbounds nuw i8, ptr %6, i64 20
  store i8 2, ptr %.fca.3.gep86, align 4, !tbaa !4
  %.fca.4.gep88 = getelementptr inbounds nuw i8, ptr %6, i64 21
  store i8 28, ptr %.fca.4.gep88, align 1, !tbaa !4
  %.fca.5.gep90 = getelementptr inbounds nuw i8, ptr %6, i64 22
  store i8 0, ptr %.fca.5.gep90, align 2, !tbaa !4
  %.fca.6.gep92 = getelementptr inbounds nuw i8, ptr %6, i64 23
  store i8 0, ptr %.fca.6.gep92, align 1, !tbaa !4
  %.fca.7.0.0.gep94 = getelementptr inbounds nuw i8, ptr %6, i64 24
  store i64 1, ptr %.fca.7.0.0.gep94, align 8, !tbaa !4
  %.fca.7.0.1.gep96 = getelementptr inbounds nuw i8, ptr %6, i64 32
  store i64 20, ptr %.fca.7.0.1.gep96, align 8, !tbaa !4
  %.fca.7.0.2.gep98 = getelementptr inbounds nuw i8, ptr %6, i64 40
  store i64 8, ptr %.fca.7.0.2.gep98, align 8, !tbaa !4
  %.fca.7.1.0.gep100 = getelementptr inbounds nuw i8, ptr %6, i64 48
  store i64 1, ptr %.fca.7.1.0.gep100, align 8, !tbaa !4
  %.fca.7.1.1.gep102 = getelementptr inbounds nuw i8, ptr %6, i64 56
  store i64 20, ptr %.fca.7.1.1.gep102, align 8, !tbaa !4
  %.fca.7.1.2.gep104 = getelementptr inbounds nuw i8, ptr %6, i64 64
  store i64 160, ptr %.fca.7.1.2.gep104, align 8, !tbaa !4
  call void @fmatmul_assign(ptr nonnull %6, ptr nonnull %9, ptr nonnull %8, ptr nonnull @_QQfmatmulX0, i32 8, i32 2)
  call void @fmatmul_assign(ptr nonnull %9, ptr nonnull %9, ptr nonnull %8, ptr nonnull @_QQfmatmulX0, i32 9, i32 4)
  ret void
}

declare void @fmatmul_assign(ptr, ptr, ptr, ptr, i32, i32) local_unnamed_addr

attributes #0 = { "target-cpu"="x86-64" }

!llvm.ident = !{!0}
!llvm.module.flags = !{!1, !2, !3}

!0 = !{!"Debian flang version 22.1.8"}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 7, !"PIE Level", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"descriptor member", !6, i64 0}
!6 = !{!"any access", !7, i64 0}
!7 = !{!"Flang function root products"}
