package analyze

import gsql "github.com/goccy/go-googlesql"

// notInBigQuery lists features that the analyzer has and BigQuery lacks.
var notInBigQuery = []gsql.LanguageFeature{
	gsql.LanguageFeatureFeatureTimestampNanos,
	gsql.LanguageFeatureFeatureTimestampPicos,
	gsql.LanguageFeatureFeatureParameterizedTypes,
	gsql.LanguageFeatureFeatureArrayEquality,
	gsql.LanguageFeatureFeatureArrayOrdering,
	gsql.LanguageFeatureFeatureArrayGreatestLeast,
	gsql.LanguageFeatureFeatureCastDifferentArrayTypes,
	gsql.LanguageFeatureFeatureImplicitCoercionStringLiteralToBytes,
	gsql.LanguageFeatureFeatureEnforceConditionalEvaluation,
	gsql.LanguageFeatureFeatureJsonStrictNumberParsing,
	gsql.LanguageFeatureFeatureJsonTypeComparison,
	gsql.LanguageFeatureFeatureLateralColumnReferences,
	gsql.LanguageFeatureFeatureLateralJoin,
	gsql.LanguageFeatureFeatureLimitOffsetExpressions,
	gsql.LanguageFeatureFeatureMultiwayUnnest,
	gsql.LanguageFeatureFeatureLikeAnySomeAllSubquery,
	gsql.LanguageFeatureFeatureUnnestAndFlattenArrays,
	gsql.LanguageFeatureFeatureSingleTableNameArrayPath,
	gsql.LanguageFeatureFeatureWithRecursiveDepthModifier,
	gsql.LanguageFeatureFeatureCollationInExplicitCast,
	gsql.LanguageFeatureFeatureMapType,
	gsql.LanguageFeatureFeatureUuidType,
	gsql.LanguageFeatureFeatureSqlGraph,
}

// alsoInBigQuery lists features that BigQuery has and the analyzer does not enable with the rest.
var alsoInBigQuery = []gsql.LanguageFeature{
	gsql.LanguageFeatureFeatureIntervalType,
	gsql.LanguageFeatureFeatureRangeType,
	gsql.LanguageFeatureFeatureLikeAnySomeAllArray,
	gsql.LanguageFeatureFeatureAnnotationFramework,
	gsql.LanguageFeatureFeatureCollationSupport,
	gsql.LanguageFeatureFeatureJsonQueryLax,
	gsql.LanguageFeatureFeatureJsonFlattenFunction,
	gsql.LanguageFeatureFeatureEnableEditDistanceBytes,
	gsql.LanguageFeatureFeatureTimeBucketFunctions,
	gsql.LanguageFeatureFeatureJsonKeysFunction,
	gsql.LanguageFeatureFeatureEnforceMicrosModeInIntervalType,
	gsql.LanguageFeatureFeatureDisableFloat32,
	gsql.LanguageFeatureFeatureAllowDashesInTableName,
	gsql.LanguageFeatureFeatureOptInNewBehaviorNotLikeAnySomeAll,
}

func newLanguage() *gsql.LanguageOptions {
	language := must(gsql.NewLanguageOptions())
	check(language.EnableMaximumLanguageFeatures())
	check(language.SetProductMode(gsql.ProductModeProductExternal))
	check(language.EnableReservableKeyword("QUALIFY", true))
	check(language.EnableReservableKeyword("GRAPH_TABLE", false))
	for _, feature := range notInBigQuery {
		check(language.DisableLanguageFeature(feature))
	}
	for _, feature := range alsoInBigQuery {
		check(language.EnableLanguageFeature(feature))
	}
	return language
}

func newOptions(language *gsql.LanguageOptions) *gsql.AnalyzerOptions {
	options := must(gsql.NewAnalyzerOptions(language))
	check(options.SetDefaultTimeZone(nil)) // UTC, rather than Los Angeles
	check(options.SetErrorMessageMode(gsql.ErrorMessageModeErrorMessageOneLine))
	check(options.SetParseLocationRecordType(gsql.ParseLocationRecordTypeParseLocationRecordFullNodeScope))
	check(options.SetFieldsAccessedMode(gsql.FieldsAccessedModeClearFields))
	// These would turn functions that BigQuery has into subqueries, or hide what the copier handles itself.
	for _, rewrite := range []gsql.ResolvedASTRewrite{
		gsql.ResolvedASTRewriteRewriteBuiltinFunctionInliner,
		gsql.ResolvedASTRewriteRewriteLikeAnyAll,
		gsql.ResolvedASTRewriteRewriteNulliferrorFunction,
		gsql.ResolvedASTRewriteRewritePivot,
		gsql.ResolvedASTRewriteRewriteUnpivot,
		gsql.ResolvedASTRewriteRewriteGroupingSet,
	} {
		check(options.DisableRewrite(rewrite))
	}
	return options
}
