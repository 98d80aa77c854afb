<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example.sluice</groupId>
  <artifactId>test-dsbulk</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- This jar holds all the others. -->
    <dependency>
      <groupId>com.datastax.oss</groupId>
      <artifactId>dsbulk-distribution</artifactId>
      <version>1.11.0</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
