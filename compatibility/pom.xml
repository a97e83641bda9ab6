<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- Outside applications, built against the installed starter. .ci/compatibility sets the Boot version and the modules in a copy. -->
  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>3.5.16</version>
    <relativePath/>
  </parent>

  <groupId>example</groupId>
  <artifactId>compatibility</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <modules/>

  <properties>
    <java.version>25</java.version>
  </properties>

  <build>
    <finalName>app</finalName>
    <plugins>
      <plugin>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- -Dalone builds an application without the starter, for comparison. -->
      <id>starter</id>
      <activation>
        <property>
          <name>!alone</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>io.limiter</groupId>
          <artifactId>limiter-starter</artifactId>
          <version>0.1.0-SNAPSHOT</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
